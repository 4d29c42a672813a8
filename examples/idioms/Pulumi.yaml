name: idioms
runtime: python
