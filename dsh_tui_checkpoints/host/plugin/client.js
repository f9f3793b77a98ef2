// dsh Web's half: a row under each turn, its dialog, and a notice above the prompt while a turn runs.
// The host loads it as one classic script, with no build step.

/** @import { FileJson, PlanReply, Refusal, RestoreReply, Routes } from './protocol.js' */

/**
 * @typedef {object} React The part of the host's React that is used here.
 * @property {Function} createElement
 * @property {(effect: () => unknown, keys: unknown[]) => void} useEffect
 * @property {<T>(initial: T) => [T, (next: T | ((old: T) => T)) => void]} useState
 */

/** @typedef {(key: string, fields?: object) => string} Translate */
/** @typedef {Map<string, boolean>} Choices The files that the user has ticked or unticked, by path. */

// @ts-expect-error: the host's page defines it
window.__ModuleLoader__.load({
  id: 'dsh-tui-checkpoints-bridge',
  factory(load) {
    /** @type {React} */
    const { createElement: h, useEffect, useState } = load('react')
    const ui = load('@deepseek-ai/dsh-client-ui-primitives')

    const PAGE = 200 // This many files are drawn at a time.
    const POLL_MS = 1000
    const POLL_AFTER_FAILURE_MS = 10000
    const CHANGED = 'checkpoints:changed'

    const WORDS = {
      en: {
        lang: 'en',
        changed: '⟲ {count} files changed in this turn',
        changedOne: '⟲ 1 file changed in this turn',
        changedNone: '⟲ In this turn',
        late: 'checkpoint taken late',
        recovered: 'recovered after a crash',
        unclosed: 'not closed: its last checkpoint failed',
        undoLatest: 'Undo this turn’s changes…',
        undoOnly: 'Undo only this turn…',
        restoreTo: 'Restore to this turn…',
        titleStart: 'Undo the changes of turn {turn}',
        titleEnd: 'Restore to the end of turn {turn}',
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
        noDiff: 'no diff, since it may hold secrets',
        markers: 'Write conflict markers',
        restore: 'Restore',
        cancel: 'Cancel',
        close: 'Close',
        again: 'Preview again',
        restored: 'Restored.',
        unwritten: 'Nothing was written.',
        undone: 'The restore was undone.',
        skipped: 'Skipped: {files}',
        undoRestore: 'Undo restore',
      },
      zh: {
        lang: 'zh',
        changed: '⟲ 本轮改动了 {count} 个文件',
        changedOne: '⟲ 本轮改动了 1 个文件',
        changedNone: '⟲ 本轮',
        late: '检查点保存得较晚',
        recovered: '崩溃后补记',
        unclosed: '未正常结束：本轮最后的检查点保存失败',
        undoLatest: '撤除本轮改动…',
        undoOnly: '仅撤除这一轮…',
        restoreTo: '恢复到这一轮…',
        titleStart: '撤除第 {turn} 轮的改动',
        titleEnd: '恢复到第 {turn} 轮结束时',
        aboutStart: '只撤除这一轮的改动，之后的轮次和你自己的编辑都会保留。',
        aboutEnd: '整个工作区将恢复到这一轮结束时的状态。',
        loading: '加载中…',
        nothing: '文件没有差异，无需恢复。',
        all: '全选',
        none: '全不选',
        selected: '已选 {count} / {total}',
        include: '恢复 {path}',
        more: '再显示 {count} 个',
        cut: '差异超过 maxDiffBytes，已在此截断。',
        noText: '没有文本改动。',
        noDiff: '可能含有机密，因此不显示差异',
        markers: '写入冲突标记',
        restore: '恢复',
        cancel: '取消',
        close: '关闭',
        again: '重新预览',
        restored: '已恢复。',
        unwritten: '未写入任何内容。',
        undone: '已撤销恢复。',
        skipped: '已跳过：{files}',
        undoRestore: '撤销恢复',
      },
    }

    const STYLE = `
      .cp-row, .cp-bar { display: flex; flex-wrap: wrap; gap: 8px; align-items: center; font-size: 13px;
        color: var(--dsw-alias-label-secondary) }
      .cp-row > span { min-width: 0; overflow-wrap: anywhere }
      .cp-notice { box-sizing: border-box; width: 100%; padding: 6px 12px; border-radius: 8px; font-size: 13px;
        border: 1px solid var(--dsw-alias-state-error-primary); background: var(--dsw-alias-bg-layer-1);
        color: var(--dsw-alias-label-primary); overflow-wrap: anywhere }
      .cp-docked { width: calc(100% - 2 * var(--dsh-composer-side-clearance, 0px)); margin: 0 auto;
        max-width: var(--dsh-composer-card-max-width) }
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
      .cp-name { flex: 1; min-width: 0; padding: 0; border: 0; background: none; color: inherit;
        text-align: start; overflow-wrap: anywhere; white-space: pre-wrap; font: 13px var(--ds-font-family-code) }
      .cp-no-box { width: 16px }
      .cp-name:enabled { cursor: pointer }
      .cp-name:hover:enabled { text-decoration: underline }
      .cp-name:disabled { color: var(--dsw-alias-label-secondary) }
      .cp-notes { margin-inline-start: 26px; font-size: 12px; color: var(--dsw-alias-label-secondary);
        overflow-wrap: anywhere }
      .cp-diff { margin: 6px 0 0; padding: 8px; overflow: auto; border-radius: 6px;
        background: var(--dsw-alias-bg-layer-1); font: 12px/1.5 var(--ds-font-family-code) }
      .cp-quiet { color: var(--dsw-alias-label-secondary) }
      .cp-good { color: var(--dsw-alias-state-success-primary) }
      .cp-bad { color: var(--dsw-alias-state-error-primary) }`

    /** @type {{ [Name in keyof Routes]: Routes[Name]['method'] }} */
    const METHODS = { turns: 'GET', notice: 'GET', plan: 'POST', diff: 'GET', restore: 'POST', undo: 'POST' }

    /**
     * Fails with an error that is also a `Refusal`.
     * @template {keyof Routes} Name
     * @param {Translate} t
     * @param {Name} route
     * @param {Routes[Name]['params']} params
     * @returns {Promise<Routes[Name]['result']>}
     */
    async function call(t, route, params) {
      const isPost = METHODS[route] === 'POST'
      const query = new URLSearchParams({ .../** @type {{}} */ (isPost ? {} : params), lang: t('lang') })
      const post = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(params) }
      const response = await fetch(`api/checkpoints.${route}?${query}`, isPost ? post : {})
      const reply = await response.json().catch(() => ({ message: `HTTP ${response.status}` }))
      if (response.ok) return reply
      const { code, message } = /** @type {Refusal} */ (reply)
      throw Object.assign(new Error(message), { code })
    }

    /**
     * `{ value }` or `{ error }` once `request` has settled for the present `keys`.
     * @template T
     * @param {() => Promise<T>} request
     * @param {unknown[]} keys
     */
    function useLoad(request, keys) {
      const [state, setState] = useState(/** @type {{ value?: T, error?: Refusal }} */ ({}))
      useEffect(() => {
        let current = true
        request().then(value => current && setState({ value }), error => current && setState({ error }))
        return () => void (current = false)
      }, keys)
      return state
    }

    const button = (label, onClick, props) => h(ui.Button, { variant: 'outline', size: 'sm', onClick, ...props }, label)
    const alert = error => error && h('span', { role: 'alert', className: 'cp-bad' }, error.message)
    /** @param {FileJson} file */
    const isRefs = file => file.status === 'refs' || file.reason === 'lost-refs'
    /** @param {FileJson} file */
    const isWritten = file => !['skipped', 'conflict', 'kept', 'refs'].includes(file.status)
    /** @param {FileJson} file */
    const canTick = file => isWritten(file) || file.optional
    /** @type {(file: FileJson, choices: Choices) => boolean} An optional file starts unticked. */
    const isTicked = (file, choices) => canTick(file) && (choices.get(file.path) ?? !file.optional)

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

    /** @param {{ t: Translate, planId: string, file: FileJson, checked: boolean, onChange: Function }} props */
    function File({ t, planId, file, checked, onChange }) {
      const [open, setOpen] = useState(false)
      const disabled = !canTick(file)
      const name = `${file.oldPath ? `${file.oldPath} → ` : ''}${file.path}${file.folder ? '/' : ''}`
      const alarming = file.status === 'deleted' || file.status === 'conflict' || file.outside || file.lost
      const notes = file.rescued && !disabled && !file.folder ? file.notes.toSpliced(1, 0, t('noDiff')) : file.notes
      const opens = { disabled, 'aria-expanded': open, onClick: () => setOpen(!open) }
      return h('li', null,
        h('div', { className: 'cp-file' },
          isRefs(file)
            ? h('span', { className: 'cp-no-box' })
            : h(ui.Checkbox, { checked, disabled, onChange, label: t('include', { path: file.path }) }),
          file.rescued || isRefs(file)
            ? h('span', { className: 'cp-name' }, name)
            : h('button', { className: 'cp-name', ...opens }, name),
          file.added !== null && h('span', { className: 'cp-good' }, `+${file.added}`),
          file.added !== null && h('span', { className: 'cp-bad' }, `−${file.removed}`)),
        notes.length > 0 && h('div', { className: 'cp-notes' },
          h('span', { className: alarming ? 'cp-bad' : undefined }, notes[0]),
          notes.slice(1).map(note => ` · ${note}`).join('')),
        open && h(Diff, { t, planId, path: file.path }))
    }

    /** @param {{ t: Translate, plan: PlanReply, choices: Choices, setChoices: (choices: Choices) => void }} props */
    function Files({ t, plan, choices, setChoices }) {
      const [shown, setShown] = useState(PAGE)
      const offered = plan.files.filter(canTick)
      const count = offered.filter(file => isTicked(file, choices)).length
      const tickAll = on => () => setChoices(new Map(offered.map(file => [file.path, on])))
      const rest = Math.min(plan.files.length - shown, PAGE)
      return [
        offered.length > 0 && h('div', { key: 'bar', className: 'cp-bar' },
          button(t('all'), tickAll(true)),
          button(t('none'), tickAll(false)),
          h('span', { role: 'status' }, t('selected', { count, total: offered.length }))),
        h('ul', { key: 'files', className: 'cp-files' },
          plan.files.slice(0, shown).map(file => h(File, {
            key: file.status + file.path, t, file, planId: plan.planId,
            checked: isTicked(file, choices), onChange: on => setChoices(new Map(choices).set(file.path, on)),
          })),
          rest > 0 && h('li', null, button(t('more', { count: rest }), () => setShown(shown + PAGE)))),
      ]
    }

    function Dialog({ t, sessionId, turn, side, onClose, onRestored }) {
      const [attempt, setAttempt] = useState(0)
      const [markers, setMarkers] = useState(false)
      const [choices, setChoices] = useState(/** @type {Choices} */ (new Map()))
      const [refusal, setRefusal] = useState(/** @type {Refusal | null} */ (null))
      const [busy, setBusy] = useState(true)
      const request = () => call(t, 'plan', { sessionId, turn, side, markers }).finally(() => setBusy(false))
      const { value: plan, error } = useLoad(request, [attempt, markers])
      const files = plan?.files ?? []
      const ticked = files.filter(file => isTicked(file, choices)).map(file => file.path)
      const conflicts = files.some(file => file.status === 'conflict')
      const problem = refusal ?? error

      function preview(change) {
        setBusy(true)
        setRefusal(null)
        change()
      }
      function restore() {
        if (!plan) return
        const asPlanned = !conflicts && files.every(file => isTicked(file, choices) === isWritten(file))
        setBusy(true)
        call(t, 'restore', { planId: plan.planId, paths: asPlanned ? undefined : ticked })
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
          plan && plan.fileCount > 0 && h('p', null, plan.summary),
          plan && files.length > 0 && h(Files, { key: plan.planId, t, plan, choices, setChoices }),
          !files.length && !problem && h('p', null, t(plan ? 'nothing' : 'loading')),
          (conflicts || markers) &&
            h(ui.Checkbox, { checked: markers, onChange: on => preview(() => setMarkers(on)), label: t('markers') }),
          alert(problem)))
    }

    function Row({ sessionId, turn: { turn }, t, useChat, useSession }) {
      const latest = useChat(chat => chat.timeline.turnOrder.at(-1) === turn)
      const running = useSession(session => session.running)
      const [revision, setRevision] = useState(0)
      const [side, setSide] = useState(/** @type {Routes['plan']['params']['side'] | null} */ (null))
      const [news, setNews] = useState(null)
      const request = () => call(t, 'turns', { sessionId, turn, files: false })
      const { value, error } = useLoad(request, [sessionId, turn, revision, latest && running])
      useEffect(() => {
        const reload = () => setRevision(old => old + 1)
        window.addEventListener(CHANGED, reload)
        return () => window.removeEventListener(CHANGED, reload)
      }, [])

      /** @type {(key: string) => (reply: RestoreReply) => void} */
      const report = key => ({ undoId, skipped }) => {
        const files = skipped.slice(0, 8).map(({ path, reason }) => `${path} (${reason})`).join(', ')
        setSide(null)
        setNews(h('span', { role: 'status' }, t(undoId ? key : 'unwritten'), files && ` ${t('skipped', { files })}`))
        window.dispatchEvent(new Event(CHANGED))
      }
      const recorded = value?.turns.at(-1)
      const problem = error?.code === 'unknown-id' ? null : (error ?? (value?.problem && { message: value.problem }))
      if (!recorded?.endId) return latest && problem ? h('div', { className: 'cp-row' }, alert(problem)) : null

      const { fileCount: count, undoId, late, recovered, unclosed, notice, canRevert } = recorded
      const notes = recorded.notes.filter(note => !notice?.includes(note))
      const changed = count === 1 ? 'changedOne' : count === 0 && recorded.notes.length > 0 ? 'changedNone' : 'changed'
      const undo = () => undoId && call(t, 'undo', { undoId }).then(report('undone'), failure => setNews(alert(failure)))
      return h('div', { className: 'cp-row', 'data-checkpoints-turn': turn },
        notice && h('div', { className: 'cp-notice' }, notice),
        h('span', null, [t(changed, { count }), ...notes].join(' · ')),
        Object.entries({ late, recovered, unclosed }).map(([key, applies]) => applies && h('span', { key }, `⚠ ${t(key)}`)),
        !latest && button(t('restoreTo'), () => setSide('end'), { disabled: running }),
        button(t(latest ? 'undoLatest' : 'undoOnly'), () => setSide('start'), { disabled: running || !canRevert }),
        news,
        undoId && button(t('undoRestore'), undo, { disabled: running }),
        latest && alert(problem),
        side && h(Dialog, { t, sessionId, turn, side, onClose: () => setSide(null), onRestored: report('restored') }))
    }

    /** A route cannot call the page, so this asks for as long as a turn is running. */
    function RunningNotice({ t, sessionId }) {
      const [notice, setNotice] = useState(/** @type {string | null} */ (null))
      useEffect(() => {
        let [timer, current] = [/** @type {any} */ (undefined), true]
        const askIn = ms => current && (timer = setTimeout(ask, ms))
        const ask = () => call(t, 'notice', { sessionId }).then(
          reply => (setNotice(reply.notice), askIn(POLL_MS)),
          () => askIn(POLL_AFTER_FAILURE_MS))
        askIn(POLL_MS)
        return () => {
          current = false
          clearTimeout(timer)
        }
      }, [])
      return notice && h('div', { role: 'alert', className: 'cp-notice cp-docked' }, `⟲ ${notice}`)
    }

    function Dock({ t, sessionId, useSession }) {
      return useSession(session => session.running) ? h(RunningNotice, { key: sessionId, t, sessionId }) : null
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
        const slots = { 'conversation.chat.turnTail': Row, 'conversation.input.dock': Dock }
        // An older host has no uiConversation, and registering there would stop its whole page.
        ctx.inject(['uiConversation'], ctx => {
          for (const [name, component] of Object.entries(slots)) {
            // The queue of waiting prompts has the order 20 in the dock, and must stay next to the prompt box.
            const entry = { name, id: 'checkpoints', order: component === Dock ? -10 : 100, locale: 'checkpoints' }
            ctx.slots.inject(name, () => ctx.slots.register(entry, component))
          }
        })
      },
    }
  },
})
