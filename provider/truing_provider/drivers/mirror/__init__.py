"""The drivers of the Git mirror's kinds. They judge by the operator's own functions, in `truing.mirroring`."""
