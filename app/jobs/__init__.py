"""Jobs as callers see them: accepting, reading and cancelling. `app.worker` runs them."""
