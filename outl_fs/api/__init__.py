"""What each command does, with no parsing or printing. `public/` offers part of it to programs."""
