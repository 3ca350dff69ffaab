"""`ask`: an agent that answers with stored components, and builds those that it lacks."""
