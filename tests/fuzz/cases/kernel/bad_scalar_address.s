buffer_load_dword s1, s[4:7], 0 offen lds
