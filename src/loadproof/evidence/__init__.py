"""What a run observes and leaves behind: events, histograms, results and run folders."""
