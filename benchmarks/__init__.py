"""Speed, memory and accuracy benchmarks. docs/performance.md gives the commands."""
