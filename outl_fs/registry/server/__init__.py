"""The registry server, and what its operator does to the database. It keeps nothing in memory."""
