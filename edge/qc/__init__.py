"""A lab's questions, as pure functions of results: is this lot genuine, and is the unit sound?"""
