"""Images, audio and video, each stored once in a project."""
