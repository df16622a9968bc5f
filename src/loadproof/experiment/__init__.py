"""One load on one fresh rig, recorded as evidence."""
