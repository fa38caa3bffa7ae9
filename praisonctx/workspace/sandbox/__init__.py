"""Starting commands, and confining them."""
