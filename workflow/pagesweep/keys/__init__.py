"""What a key of a study file can hold. Workloads and the study are both made of these."""
