def looked_it_up(reply):
    return "lookup" in reply.tools, "it answered without looking the part up"
