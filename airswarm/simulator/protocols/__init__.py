"""How a round passes over the radio: synchronous, buffered asynchronous or hierarchical."""
