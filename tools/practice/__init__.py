"""Learning a program from one sentence, by practice in the simulator."""
