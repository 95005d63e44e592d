usage:
  mandatory-flags:
    desc: One job runs at a time; a build still uses every core.
    flags: --cores 1
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
