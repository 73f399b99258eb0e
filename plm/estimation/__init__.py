"""From rows and a specification to parameters: set the problem up, search, solve."""
