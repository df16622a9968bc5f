"""Recording PostgreSQL's statements with auto_explain, which logs the plan of each as it really ran.

pg_stat_statements knows neither plans nor rows visited, and needs a restart. The statistics views know rows but not
statements, and lag by up to ten seconds. EXPLAIN would have to guess the values, or run a write again.
"""
