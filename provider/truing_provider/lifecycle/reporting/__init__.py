"""Report mode: a preview in which the core writes down what it finds, carries on past refusals, and changes nothing."""
