v_cmpx_nlg_f64_dpp s[6:7], 63, s[4:5]
