"""The pages of the main dock, one to a file."""
