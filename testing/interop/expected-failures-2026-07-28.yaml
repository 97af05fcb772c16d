server: []
client: []
