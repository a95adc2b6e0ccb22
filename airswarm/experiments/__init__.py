"""Many runs: what each one is, where it runs, and the folder that lets them resume."""
