"""The part of flowdap that runs beside a job."""
