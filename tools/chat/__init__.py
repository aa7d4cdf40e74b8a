"""`zenrig chat`: a full-screen terminal UI, or lines, with a robot or a hosted agent."""
