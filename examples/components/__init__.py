"""An operator whose objects depend on each other in four ways. See README.md."""
