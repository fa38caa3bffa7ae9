"""Finding secrets and hiding them."""
