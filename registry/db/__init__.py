"""The database: its connection, format and tables, and reading rows."""
