name: harness-tck
description: Measure AI agent backends, and fail the job unless they meet your policy.
branding:
  icon: check-square
  color: green

inputs:
  backends:
    description: The backends to measure, separated by spaces. With none, the reports already in `reports` are judged.
    default: ""
  suites:
    description: The suites to run, separated by spaces. With none, all of them run.
    default: ""
  config:
    description: The file with your backends and policy. With none, harness-tck.toml is used if it exists.
    default: ""
  policy:
    description: The shipped policy to extend, `truthful` or `unattended`. It overrides the file's `extends`.
    default: ""
  reports:
    description: The folder for the reports.
    default: tck-reports
  gate:
    description: Set to `false` in a job that only measures, when a later job judges.
    default: "true"
  python-version:
    description: The Python that runs the kit, 3.11 or later.
    default: "3.12"

outputs:
  junit:
    description: The path of the gate's JUnit XML.
    value: ${{ steps.gate.outputs.junit }}
  markdown:
    description: The path of the gate's Markdown, which is also added to the job summary.
    value: ${{ steps.gate.outputs.markdown }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: install
      name: Install harness-tck
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        home="$RUNNER_TEMP/harness-tck"
        "$PYTHON" -m venv "$home/venv"
        "$home/venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
        # Later steps get the command, and keep their own Python.
        mkdir -p "$home/bin"
        ln -sf "$home/venv/bin/harness-tck" "$home/bin/"
        echo "$home/bin" >> "$GITHUB_PATH"

    - id: measure
      name: Measure
      if: inputs.backends != ''
      shell: bash
      env:
        BACKENDS: ${{ inputs.backends }}
        SUITES: ${{ inputs.suites }}
        CONFIG: ${{ inputs.config }}
        REPORTS: ${{ inputs.reports }}
      run: |
        read -ra arguments <<< "${BACKENDS//$'\n'/ }"
        read -ra suites <<< "${SUITES//$'\n'/ }"
        for suite in "${suites[@]}"; do arguments+=(--suite "$suite"); done
        status=0
        harness-tck run "${arguments[@]}" --out "$REPORTS" ${CONFIG:+--config "$CONFIG"} || status=$?
        # 1 and 3 are verdicts, and those are for the gate to weigh.
        case $status in 0 | 1 | 3) ;; *) exit "$status" ;; esac

    - id: gate
      name: Gate
      if: inputs.gate != 'false'
      shell: bash
      env:
        CONFIG: ${{ inputs.config }}
        POLICY: ${{ inputs.policy }}
        REPORTS: ${{ inputs.reports }}
      run: |
        junit="$REPORTS/gate.xml" markdown="$REPORTS/gate.md"
        printf 'junit=%s\nmarkdown=%s\n' "$junit" "$markdown" >> "$GITHUB_OUTPUT"
        mkdir -p "$REPORTS"
        rm -f "$junit" "$markdown"
        status=0
        harness-tck gate "$REPORTS" --junit "$junit" --markdown "$markdown" \
          ${CONFIG:+--config "$CONFIG"} ${POLICY:+--policy "$POLICY"} || status=$?
        if [ -f "$markdown" ]; then cat "$markdown" >> "$GITHUB_STEP_SUMMARY"; fi
        exit "$status"
