"""A lab's questions: is this lot genuine, and is the unit sound?"""
