name: generated-java
runtime: java
description: Topics, through a Java SDK that Pulumi generated.
