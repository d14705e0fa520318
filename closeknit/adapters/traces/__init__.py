"""Traces of jobs, and the lists of nodes that are published with them.

Cells may be separated by commas, semicolons, tabs or bars. Titles above the header and empty rows are
skipped, and so is a last row named `Total`.

    number     1234.5   1,234.5   1.234,5   1 234,5   1.2E+03   25%
    duration   90m   1.5 hours   1:30   01:30:00   1-02:00:00   1 day, 2:00:00   0 days 01:30:00   PT90M
    date       2026-03-14 09:30:00+01:00   14 Mar 2026 09:30   3/14/26 9:30 AM   14.03.2026
               Unix time in s, ms, µs or ns, and a spreadsheet's day count such as 46095.395833

A column follows one convention, and only its own cells and the unit in its name decide which. What they leave
open is read so:

- `3.660` has a decimal point, but is an error in a file with semicolons or tabs.
- `3/4/2026` is an error. In `26/03/14` the year is last, unless the column has more different last numbers
  than first ones.
- `1:30` is hours and minutes, but an error beside `1:30:00`. In sacct's output it is minutes and seconds.
- Arrivals that all look like a spreadsheet's dates, and durations that all look like its fractions of a day,
  are errors. So is a size with no unit, unless its column reaches 2**30 and is bytes.
- Zone names such as `CST`, and Unix times that a spreadsheet has rounded, are refused.
"""
