wavesim_folder(viewer workflows)
find_package(ZLIB REQUIRED)
target_link_libraries(wavesim_viewer PRIVATE ZLIB::ZLIB Boost::headers)

# `npm run bundle` makes bundle/ from web/. It is kept in the tree so that building needs no Node.
wavesim_embed(wavesim_viewer wavesim::viewer::web_files web/page.html web/style.css bundle/viewer.js bundle/scatter.js)
wavesim_cold(wavesim_viewer)
