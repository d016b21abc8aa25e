; TARGET gfx900
; The encoding names only the first register of an image's address. Text gives its length, unless it gives the
; shortest, as a disassembler would: a 3D image reads three.
; STRICT
    global_load_dword v5, v0, s[0:1]
    image_sample v1, v[4:5], s[8:15], s[16:19] dmask:0x1                ; EXPECT missing-wait error read-before-load
    global_load_dword v6, v0, s[0:1]
    image_sample v10, v[4:5], s[8:15], s[16:19] dmask:0x1
    image_sample v11, v4, s[8:15], s[16:19] dmask:0x1                   ; EXPECT missing-wait warning image-address
    s_endpgm
