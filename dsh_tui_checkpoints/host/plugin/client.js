// dsh Web's half: a row under each turn, and its dialog. The host loads it as one classic script, with no build step.
// @ts-expect-error: the host's page defines it
window.__ModuleLoader__.load({
  id: 'dsh-tui-checkpoints-bridge',
  factory(load) {
    const { createElement: h, useEffect, useState } = load('react')
    const ui = load('@deepseek-ai/dsh-client-ui-primitives')

    const PAGE = 200 // files drawn at a time
    const CHANGED = 'checkpoints:changed'

    const WORDS = {
      en: {
        lang: 'en',
        changed: '⟲ {count} files changed in this turn',
        changedOne: '⟲ 1 file changed in this turn',
        late: 'checkpoint taken late',
        recovered: 'recovered after a crash',
        undoLatest: 'Undo this turn’s changes…',
        undoOnly: 'Undo only this turn…',
        revert: 'Revert to this turn…',
        titleStart: 'Undo the changes of turn {turn}',
        titleEnd: 'Revert to the end of turn {turn}',
        aboutStart: 'Only what this turn changed goes back. Later turns and your own edits stay.',
        aboutEnd: 'The whole workspace becomes what it was when this turn ended.',
        loading: 'Loading…',
        nothing: 'No files differ, so there is nothing to restore.',
        all: 'Select all',
        none: 'Select none',
        selected: '{count} of {total} selected',
        include: 'Restore {path}',
        more: 'Show {count} more',
        cut: 'The diff is longer than maxDiffBytes, and is cut here.',
        noText: 'No text changes.',
        markers: 'Write conflict markers',
        restore: 'Restore',
        cancel: 'Cancel',
        close: 'Close',
        again: 'Preview again',
        restored: 'Restored.',
        undone: 'The restore was undone.',
        skipped: 'Skipped: {files}',
        undoRestore: 'Undo restore',
      },
      zh: {
        lang: 'zh',
        changed: '⟲ 本轮改动了 {count} 个文件',
        changedOne: '⟲ 本轮改动了 1 个文件',
        late: '检查点保存得较晚',
        recovered: '崩溃后补记',
        undoLatest: '撤销本轮改动…',
        undoOnly: '仅撤销这一轮…',
        revert: '回到这一轮…',
        titleStart: '撤销第 {turn} 轮的改动',
        titleEnd: '回到第 {turn} 轮结束时',
        aboutStart: '只撤销这一轮的改动，之后的轮次和你自己的编辑都会保留。',
        aboutEnd: '整个工作区将回到这一轮结束时的状态。',
        loading: '加载中…',
        nothing: '文件没有差异，无需恢复。',
        all: '全选',
        none: '全不选',
        selected: '已选 {count} / {total}',
        include: '恢复 {path}',
        more: '再显示 {count} 个',
        cut: '差异超过 maxDiffBytes，已在此截断。',
        noText: '没有文本改动。',
        markers: '写入冲突标记',
        restore: '恢复',
        cancel: '取消',
        close: '关闭',
        again: '重新预览',
        restored: '已恢复。',
        undone: '已撤销恢复。',
        skipped: '已跳过：{files}',
        undoRestore: '撤销恢复',
      },
    }

    const STYLE = `
      .cp-row, .cp-bar { display: flex; flex-wrap: wrap; gap: 8px; align-items: center; font-size: 13px;
        color: var(--dsw-alias-label-secondary) }
      .cp-dialog.cp-dialog { width: min(820px, 92vw) }
      .cp-body { display: grid; gap: 10px; font-size: 13px; color: var(--dsw-alias-label-primary) }
      .cp-body p { margin: 0 }
      .cp-files { list-style: none; margin: 0; padding: 0; max-height: 52vh; overflow: auto;
        border: 1px solid var(--dsw-alias-border-l1); border-radius: 8px }
      .cp-files > li { padding: 6px 10px }
      .cp-files > li + li { border-top: 1px solid var(--dsw-alias-border-l1) }
      .cp-file { display: flex; gap: 8px; align-items: center }
      .cp-file label > span:last-child { position: absolute; width: 1px; height: 1px; overflow: hidden;
        clip-path: inset(50%) }
      .cp-file label { position: relative }
      .cp-name { flex: 1; min-width: 0; padding: 0; border: 0; background: none; color: inherit; cursor: pointer;
        text-align: start; overflow-wrap: anywhere; white-space: pre-wrap; font: 13px var(--ds-font-family-code) }
      .cp-name:hover:enabled { text-decoration: underline }
      .cp-name:disabled { cursor: default; color: var(--dsw-alias-label-secondary) }
      .cp-notes { margin-inline-start: 26px; font-size: 12px; color: var(--dsw-alias-label-secondary);
        overflow-wrap: anywhere }
      .cp-diff { margin: 6px 0 0; padding: 8px; overflow: auto; border-radius: 6px;
        background: var(--dsw-alias-bg-layer-1); font: 12px/1.5 var(--ds-font-family-code) }
      .cp-quiet { color: var(--dsw-alias-label-secondary) }
      .cp-good { color: var(--dsw-alias-state-success-primary) }
      .cp-bad { color: var(--dsw-alias-state-error-primary) }`

    async function call(t, route, query, body) {
      const options = body && { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) }
      const response = await fetch(`api/checkpoints.${route}?${new URLSearchParams({ ...query, lang: t('lang') })}`, options)
      const reply = await response.json().catch(() => ({ message: `HTTP ${response.status}` }))
      if (!response.ok) throw Object.assign(new Error(reply.message), { code: reply.code })
      return reply
    }

    /** `{ value }` or `{ error }` once `request` has settled for the present `keys`. */
    function useLoad(request, keys) {
      const [state, setState] = useState({})
      useEffect(() => {
        let current = true
        request().then(value => current && setState({ value }), error => current && setState({ error }))
        return () => void (current = false)
      }, keys)
      return state
    }

    const button = (label, onClick, props) => h(ui.Button, { variant: 'outline', size: 'sm', onClick, ...props }, label)
    const alert = error => error && h('span', { role: 'alert', className: 'cp-bad' }, error.message)
    const isWritten = file => !['skipped', 'conflict', 'kept'].includes(file.status)

    function Diff({ t, planId, path }) {
      const { value, error } = useLoad(() => call(t, 'diff', { planId, path }), [planId, path])
      if (!value) return h('pre', { className: 'cp-diff' }, alert(error) || t('loading'))
      const body = value.diff.slice(Math.max(value.diff.indexOf('\n@@ ') + 1, 0))
      const runs = body.match(/^([-+@ ]?).*\n?(?:\1.*\n?)*/gm)?.filter(Boolean) ?? []
      const classes = { '+': 'cp-good', '-': 'cp-bad', '@': 'cp-quiet' }
      return h('pre', { className: 'cp-diff', tabIndex: 0 },
        runs.length ? runs.map((run, key) => h('span', { key, className: classes[run[0]] }, run)) : t('noText'),
        value.truncated && h('em', null, t('cut')))
    }

    function File({ t, planId, file, checked, onChange }) {
      const [open, setOpen] = useState(false)
      const disabled = !isWritten(file)
      const name = `${file.oldPath ? `${file.oldPath} → ` : ''}${file.path}${file.folder ? '/' : ''}`
      const alarming = file.status === 'deleted' || file.status === 'conflict' || file.outside
      return h('li', null,
        h('div', { className: 'cp-file' },
          h(ui.Checkbox, { checked, disabled, onChange, label: t('include', { path: file.path }) }),
          h('button', { className: 'cp-name', disabled, 'aria-expanded': open, onClick: () => setOpen(!open) }, name),
          file.added !== null && h('span', { className: 'cp-good' }, `+${file.added}`),
          file.added !== null && h('span', { className: 'cp-bad' }, `−${file.removed}`)),
        file.notes.length > 0 && h('div', { className: 'cp-notes' },
          h('span', { className: alarming ? 'cp-bad' : undefined }, file.notes[0]),
          file.notes.slice(1).map(note => ` · ${note}`).join('')),
        open && h(Diff, { t, planId, path: file.path }))
    }

    function Files({ t, plan, unticked, setUnticked }) {
      const [shown, setShown] = useState(PAGE)
      const paths = plan.files.filter(isWritten).map(file => file.path)
      const tick = path => on => setUnticked(new Set(on ? [...unticked].filter(each => each !== path) : [...unticked, path]))
      const rest = Math.min(plan.files.length - shown, PAGE)
      return [
        h('div', { key: 'bar', className: 'cp-bar' },
          button(t('all'), () => setUnticked(new Set())),
          button(t('none'), () => setUnticked(new Set(paths))),
          h('span', { role: 'status' }, t('selected', { count: paths.length - unticked.size, total: paths.length }))),
        h('ul', { key: 'files', className: 'cp-files' },
          plan.files.slice(0, shown).map(file => h(File, {
            key: file.status + file.path, t, file, planId: plan.planId,
            checked: isWritten(file) && !unticked.has(file.path), onChange: tick(file.path),
          })),
          rest > 0 && h('li', null, button(t('more', { count: rest }), () => setShown(shown + PAGE)))),
      ]
    }

    function Dialog({ t, sessionId, turn, side, onClose, onRestored }) {
      const [attempt, setAttempt] = useState(0)
      const [markers, setMarkers] = useState(false)
      const [unticked, setUnticked] = useState(new Set())
      const [refusal, setRefusal] = useState(null)
      const [busy, setBusy] = useState(true)
      const request = () => call(t, 'plan', {}, { sessionId, turn, side, markers }).finally(() => setBusy(false))
      const { value: plan, error } = useLoad(request, [attempt, markers])
      const files = plan?.files ?? []
      const ticked = files.filter(file => isWritten(file) && !unticked.has(file.path)).map(file => file.path)
      const conflicts = files.some(file => file.status === 'conflict')
      const problem = refusal ?? error

      function preview(change) {
        setBusy(true)
        setRefusal(null)
        change()
      }
      function restore() {
        setBusy(true)
        call(t, 'restore', {}, { planId: plan.planId, paths: unticked.size || conflicts ? ticked : undefined })
          .then(onRestored, setRefusal)
          .finally(() => setBusy(false))
      }

      const footer = h('div', { className: 'cp-bar' },
        h(ui.Button, { variant: 'outline', onClick: onClose }, t('cancel')),
        problem
          ? h(ui.Button, { variant: 'primary', onClick: () => preview(() => setAttempt(attempt + 1)) }, t('again'))
          : h(ui.Button, { variant: 'primary', disabled: busy || !ticked.length, onClick: restore }, t('restore')))
      const title = t(side === 'start' ? 'titleStart' : 'titleEnd', { turn })
      return h(ui.Modal, { open: true, onClose, className: 'cp-dialog', title, closeLabel: t('close'), footer },
        h('div', { className: 'cp-body', 'aria-busy': busy },
          h('p', { className: 'cp-quiet' }, t(side === 'start' ? 'aboutStart' : 'aboutEnd')),
          plan?.warnings.map(warning => h('p', { key: warning }, `⚠ ${warning}`)),
          files.length > 0 && h('p', null, plan.summary),
          files.length > 0 && h(Files, { key: plan.planId, t, plan, unticked, setUnticked }),
          !files.length && !problem && h('p', null, t(plan ? 'nothing' : 'loading')),
          (conflicts || markers) &&
            h(ui.Checkbox, { checked: markers, onChange: on => preview(() => setMarkers(on)), label: t('markers') }),
          alert(problem)))
    }

    function Row({ sessionId, turn: { turn }, t, useChat, useSession }) {
      const latest = useChat(chat => chat.timeline.turnOrder.at(-1) === turn)
      const running = useSession(session => session.running)
      const [revision, setRevision] = useState(0)
      const [side, setSide] = useState(null)
      const [news, setNews] = useState(null)
      const request = () => call(t, 'turns', { sessionId, turn, files: false })
      const { value, error } = useLoad(request, [sessionId, turn, revision, latest && running])
      useEffect(() => {
        const reload = () => setRevision(old => old + 1)
        window.addEventListener(CHANGED, reload)
        return () => window.removeEventListener(CHANGED, reload)
      }, [])

      const report = key => ({ skipped }) => {
        const files = skipped.slice(0, 8).map(({ path, reason }) => `${path} (${reason})`).join(', ')
        setSide(null)
        setNews(h('span', { role: 'status' }, t(key), files && ` ${t('skipped', { files })}`))
        window.dispatchEvent(new Event(CHANGED))
      }
      const recorded = value?.turns.at(-1)
      const problem = error?.code === 'unknown-id' ? null : (error ?? (value?.problem && { message: value.problem }))
      if (!recorded?.endId) return latest && problem ? h('div', { className: 'cp-row' }, alert(problem)) : null

      const { fileCount: count, undoId } = recorded
      const undo = () => call(t, 'undo', {}, { undoId }).then(report('undone'), failure => setNews(alert(failure)))
      return h('div', { className: 'cp-row', 'data-checkpoints-turn': turn },
        h('span', null, t(count === 1 ? 'changedOne' : 'changed', { count })),
        ['late', 'recovered'].map(key => recorded[key] && h('span', { key }, `⚠ ${t(key)}`)),
        !latest && button(t('revert'), () => setSide('end'), { disabled: running }),
        button(t(latest ? 'undoLatest' : 'undoOnly'), () => setSide('start'), { disabled: running || !count }),
        news,
        undoId && button(t('undoRestore'), undo, { disabled: running }),
        latest && alert(problem),
        side && h(Dialog, { t, sessionId, turn, side, onClose: () => setSide(null), onRestored: report('restored') }))
    }

    return {
      inject: ['slots', 'locale'],
      apply(ctx) {
        ctx.effect(() => {
          const style = Object.assign(document.createElement('style'), { textContent: STYLE })
          document.head.append(style)
          return () => style.remove()
        })
        ctx.effect(() => ctx.locale.register('checkpoints', WORDS))
        const name = 'conversation.chat.turnTail'
        // An older host has no uiConversation, and registering there would stop its whole page.
        ctx.inject(['uiConversation'], ctx => {
          ctx.slots.inject(name, () => ctx.slots.register({ name, id: 'checkpoints', order: 100, locale: 'checkpoints' }, Row))
        })
      },
    }
  },
})
