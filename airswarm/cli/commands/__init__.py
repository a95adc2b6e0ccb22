"""One module per command. Each imports its work only when called, so that --help is instant."""
