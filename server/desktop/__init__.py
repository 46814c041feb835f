"""Setting the server up in desktop clients."""
