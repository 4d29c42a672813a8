"""The front for Pulumi's plugin protocol: the program `pulumi-resource-truing`."""
