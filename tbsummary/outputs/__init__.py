"""What a rebuild gives back: event folders, tables, figures, pages and terminal output."""
