import ipaddress

import psutil


def listening(processes=None):
    """Where these processes accept connections. By default: this one and all that it started."""
    processes = processes or [psutil.Process(), *psutil.Process().children(recursive=True)]
    pids, sockets = {process.pid for process in processes}, psutil.net_connections("inet")
    return {found.laddr for found in sockets if found.status == psutil.CONN_LISTEN and found.pid in pids}


def is_loopback(address):
    parsed = ipaddress.ip_address(address.ip)
    return (getattr(parsed, "ipv4_mapped", None) or parsed).is_loopback
