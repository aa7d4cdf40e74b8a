# zenrig up examples/errands, then: zenrig skill visit '[kitchen, bedroom]'
extends: rover
skills: [errands.py]
