"""`workbench init`: read a project's build files, without running them, and write its first config."""
