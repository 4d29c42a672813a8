"""The Pulumi provider: a lifecycle core and the fronts that Pulumi talks to."""
