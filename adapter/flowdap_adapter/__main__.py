from flowdap_adapter.cli import main

main(prog_name="flowdap")
