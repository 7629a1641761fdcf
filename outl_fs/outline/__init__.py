"""The outline as a pure function of the ops. Nothing here does I/O."""
