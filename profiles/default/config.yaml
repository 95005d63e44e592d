# pagesweep decides itself when a trial must be measured again: by what it measures.
rerun-triggers: [mtime]
# The greedy scheduler starts ready jobs in exactly the planned order.
scheduler: greedy
# One failing cell does not stop the others.
keep-going: true
rerun-incomplete: true
