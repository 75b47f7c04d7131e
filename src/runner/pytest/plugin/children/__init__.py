"""The folder that goes first on the path of the processes which an item starts."""
