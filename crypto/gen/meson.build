# Usage: custom_target(output: FILE, depfile: FILE + '.d', command: [generate, MODULE, ARGUMENT...])
generate = [python, '-B', files('__main__.py'), '@OUTPUT@']
