rooms: {}
