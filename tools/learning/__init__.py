"""The one loop that tries, revises and accepts versions of a program or a prompt."""
