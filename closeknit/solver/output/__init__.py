"""From a solution to a verified plan, with ranks, reasons and bounds."""
