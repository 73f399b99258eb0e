"""A model as plain data: the stored schema, its migrations, and checks on what is read."""
